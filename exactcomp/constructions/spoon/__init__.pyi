from .elements import element as element
