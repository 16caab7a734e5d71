from .drawing import draw as draw
from .spoon import draw_gap as draw_gap
from .transport import draw_sizes as draw_sizes
from .transport import draw_transport as draw_transport
