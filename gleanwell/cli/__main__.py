from gleanwell.cli import main

main()
