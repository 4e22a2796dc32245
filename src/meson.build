# What libichno shares with the tools. It uses libc alone.
shared_sources = files(
  'filter/code.c',
  'filter/emit.c',
  'filter/fuse.c',
  'filter/glob.c',
  'filter/link.c',
  'filter/pattern.c',
  'filter/place.c',
  'filter/rule.c',
  'filter/run.c',
  'filter/source.c',
  'filter/typing.c',
  'filter/value.c',
  'shm/ancestry.c',
  'shm/bell.c',
  'shm/config.c',
  'shm/context.c',
  'shm/map.c',
  'shm/path.c',
  'shm/schema.c',
  'shm/store.c',
  'shm/sys.c',
)

library_sources = files(
  'lib/adapter.c',
  'lib/append.c',
  'lib/arena.c',
  'lib/bind.c',
  'lib/cfi.c',
  'lib/contexts.c',
  'lib/count.c',
  'lib/counters.c',
  'lib/declare.c',
  'lib/dwarf.c',
  'lib/effects.c',
  'lib/image.c',
  'lib/key.c',
  'lib/log.c',
  'lib/names.c',
  'lib/notify.c',
  'lib/objects.c',
  'lib/peek.c',
  'lib/process.c',
  'lib/providers.c',
  'lib/scope.c',
  'lib/select.c',
  'lib/session.c',
  'lib/stack.c',
  'lib/state.c',
  'lib/statedump.c',
  'lib/sync.c',
  'lib/thread.c',
  'lib/unwind.c',
  'lib/wait.c',
  'lib/write.c',
)

version_script = meson.current_source_dir() / 'lib/libichno.map'

library_options = {
  'sources': shared_sources + library_sources,
  'include_directories': includes,
  'dependencies': threads,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  # Another project's debug build is no reason for slow tracepoints.
  'override_options': meson.is_subproject() ? ['optimization=2'] : [],
}
library_flags = ['-fno-plt', '-fno-semantic-interposition'] + get_option('library_c_args')

libichno = shared_library(
  'ichno',
  kwargs: library_options,
  c_args: library_flags + '-DNEVER_UNLOADED',
  # now: lazy binding needs more stack than a signal handler may have.
  # nodelete: the kernel and other threads keep pointers into the library.
  # eh-frame-hdr: a call stack starts in the library, and musl-gcc leaves this out.
  link_args: [
    '-Wl,-z,now',
    '-Wl,-z,nodelete',
    '-Wl,--eh-frame-hdr',
    '-Wl,--version-script=' + version_script,
  ],
  link_depends: version_script,
  version: meson.project_version(),
)

libichno_static = static_library('ichno', kwargs: library_options, c_args: library_flags, pic: true)

ichno_dep = declare_dependency(include_directories: public_includes, link_with: libichno)
meson.override_dependency('ichno', ichno_dep, static: false)
meson.override_dependency(
  'ichno',
  declare_dependency(
    include_directories: public_includes,
    link_with: libichno_static,
    link_args: '-Wl,-z,nodelete',
  ),
  static: true,
)

# Outside the loader's own directories, a program must be told where the library is.
prefix_is_system = get_option('prefix') == '/usr'
import('pkgconfig').generate(
  libichno,
  description: 'Tracepoints that stay in production',
  libraries: prefix_is_system ? [] : ['-Wl,-rpath,${libdir}'],
  libraries_private: ['-Wl,-z,nodelete'],
)

if not build_tools
  subdir_done()
endif

subdir('preload')

tool_dependencies = [dependency('uuid'), dependency('libxml-2.0', include_type: 'system')]
tool_dependencies += [
  dependency('json-c', include_type: 'system'),
  dependency('libtracefs', include_type: 'system'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('capstone', include_type: 'system'),
  dependency('libzstd'),
  threads,
  cc.find_library('pfm'),
  # For its demangler alone, which spares every command the loading of libstdc++.
  cc.find_library('supc++', static: true),
]

# Unit tests and fuzzers link the tools; only the command has the rest.
tool_sources = shared_sources + files('filter/compile.c', 'filter/lex.c', 'filter/problem.c')
command_sources = []
subdir('analysis')
subdir('cli')
subdir('control')
subdir('ctf')
subdir('export')
subdir('inspect')
subdir('kernel')
subdir('metrics')
subdir('net')
subdir('page')
subdir('pump')
subdir('recorder')
subdir('relay')
subdir('session')
subdir('triggers')
subdir('util')

tools = static_library(
  'tools',
  tool_sources,
  include_directories: includes,
  dependencies: tool_dependencies,
)

tools_dep = declare_dependency(
  include_directories: includes,
  link_with: tools,
  dependencies: tool_dependencies,
)

# A program apart, since its HTTP library loads a TLS library, which would slow every command.
executable(
  'ichno-metrics',
  'metrics/endpoint.c',
  dependencies: [tools_dep, dependency('libmicrohttpd', include_type: 'system')],
  install: true,
  install_dir: private_dir,
)

ichno = executable('ichno', command_sources, dependencies: tools_dep, install: true)

# Under these names the command takes LTTng's flags. The links are relative, so the tree can move.
ichno_from_lttng = run_command(
  'realpath', '-ms', '--relative-to', get_option('prefix') / private_dir / 'lttng',
  get_option('prefix') / get_option('bindir') / 'ichno',
  check: true,
).stdout().strip()
foreach name : ['lttng', 'lttng-sessiond']
  install_symlink(name, install_dir: private_dir / 'lttng', pointing_to: ichno_from_lttng)
endforeach
