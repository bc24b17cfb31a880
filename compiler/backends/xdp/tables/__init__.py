"""The lookup tables of static sets. templates/include/tables.h searches them."""
