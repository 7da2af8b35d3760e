"""Stand-ins for the APIs of other libraries, over tokmill's engine. Import the one that you need."""
