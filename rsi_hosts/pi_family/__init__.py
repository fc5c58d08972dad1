"""What pi and its fork oh-my-pi have in common."""
