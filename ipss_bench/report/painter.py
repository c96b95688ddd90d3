from ipss_bench.report.background import Draw, draw_here
from ipss_bench.report.background import drawing_process as Painter

__all__ = ["Draw", "Painter", "draw_here"]
