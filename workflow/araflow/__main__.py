from araflow.cli import main

main(prog_name="araflow")
