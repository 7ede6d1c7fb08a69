html_sources = files('page.cpp', 'plot.cpp')
