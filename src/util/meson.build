tool_sources += files(
  'close_names.c',
  'commands.c',
  'detach.c',
  'error.c',
  'files.c',
  'pool.c',
  'private_folder.c',
  'shortage.c',
  'tcp.c',
  'text.c',
  'truncation.c',
  'units.c',
)
