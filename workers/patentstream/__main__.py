from patentstream.cli import main

main(prog_name="patentstream")
