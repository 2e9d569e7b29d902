def render(r, e): return ""
