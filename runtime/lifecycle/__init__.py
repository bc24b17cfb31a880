"""Apply, trial, confirm, rollback and restore, written once for every datapath."""
