"""The way out of a proof that cannot go on."""


class Undecided(Exception):
    """The message names the part to blame."""

    place = ""  # in the code

    def __str__(self) -> str:
        return super().__str__() + f", at {self.place}" * bool(self.place)
