version: str
compiler: str

def usable_tiers() -> list[str]: ...
