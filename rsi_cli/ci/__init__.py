"""The GitHub Actions workflow that `rsi init --ci` writes."""
