from arcspan.cli import main

main(prog_name="arcspan")
