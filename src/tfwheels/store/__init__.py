"""Which inputs and finished steps do we hold, and where do missing inputs come from?"""
