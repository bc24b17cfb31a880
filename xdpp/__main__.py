from xdpp.cli import main

main()
