from rsi_cli.main import main

main()
