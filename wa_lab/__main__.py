from wa_lab.cli import main

main()
