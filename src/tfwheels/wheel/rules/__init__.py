"""The rules of `check`. Each module offers `findings`."""
