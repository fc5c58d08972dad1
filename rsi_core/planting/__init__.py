"""Tasks that are made by planting a fault: their patches, their symptoms, and the rounds that try them."""
