from driftset.cli import main

main()
