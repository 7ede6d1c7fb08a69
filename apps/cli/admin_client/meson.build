admin_client_sources = files('change.cpp', 'client.cpp', 'parse_stats.cpp', 'reply.cpp', 'stats.cpp')
