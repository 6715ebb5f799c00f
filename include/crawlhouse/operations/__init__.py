"""What a person does to a crawl, from the command line or the console: pause, edit, purge, release a quarantine."""
