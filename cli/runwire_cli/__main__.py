from runwire_cli.main import main

main(prog_name="runwire")
