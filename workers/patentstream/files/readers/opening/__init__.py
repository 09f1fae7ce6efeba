"""Opens files, folders and archives, whatever the format of the filings in them."""
