subdir('end_to_end')
