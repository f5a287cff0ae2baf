from tfwheels.cli import main

main()
