"""What the `.blend` holds."""
