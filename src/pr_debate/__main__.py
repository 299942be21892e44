from pr_debate.cli import main

main()
