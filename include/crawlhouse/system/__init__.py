"""What crawlhouse needs of the machine: killable child processes, its cores, and file locks."""
