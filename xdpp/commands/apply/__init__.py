"""What `apply` looks at before it changes anything."""
