net_sources += files(
  'connect_by_name.cpp',
  'dns.cpp',
  'host_name.cpp',
  'name_cache.cpp',
  'name_lookup.cpp',
  'search_list.cpp',
  cares_dep.found() ? 'query_with_cares.cpp' : 'query_without_cares.cpp',
)
