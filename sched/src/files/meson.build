file_sources = []
