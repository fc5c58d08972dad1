"""The smallest host: one rules file, skills that it names to the model, and one shell command per run."""
