"""What a policy means. Every compiled form is tested against this."""
