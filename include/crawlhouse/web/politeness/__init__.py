"""What a site allows (robots.txt, tdmrep.json), and how soon a host may be asked again."""
