# Run on the staged package, to add the libraries that it loads, and their licences.
#
# A process may hold other copies of these libraries, such as PyTorch's and Mesa's libstdc++, and the loader would mix
# the two copies' symbols. So each bundled library gets a name of its own, and so does each symbol that it defines.
cmake_policy(VERSION 3.20)

set(package ${CMAKE_INSTALL_PREFIX}/shoal)
file(GLOB own ${package}/libshoal.so.* ${package}/bin/*)

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" lines "${output}")
  set(lines ${lines} PARENT_SCOPE)
endfunction()

function(add_licence name)
  file(GLOB texts ${prefix}/licenses/${name}/*)
  if(NOT texts)
    message(FATAL_ERROR "The package ${name} has no licence to pass on")
  endif()
  file(COPY ${texts} DESTINATION ${licences}/${name})
endfunction()

# add_library_file(NAME COPY): takes the library from the prefix, with the licence of the package that it came in.
function(add_library_file name copy)
  file(REAL_PATH ${prefix}/lib/${name} path)
  file(RELATIVE_PATH listed ${prefix} ${path})
  cmake_path(GET icu_data FILENAME icu_data_name)
  if(name STREQUAL icu_data_name)
    set(path ${icu_data})
  endif()
  run(${strip} -o ${package}/libs/${copy} ${path})
  file(GLOB records ${prefix}/conda-meta/*.json)
  run(grep -lF "\"${listed}\"" ${records})
  string(REGEX REPLACE "^.*/(.*)-[^-]*-[^-]*$" "\\1" owner ${lines})
  if(owner MATCHES "^lib(gcc|stdcxx)$") # whose licence is the GPL, with an exception for programs that use them
    file(COPY ${prefix}/share/licenses/libstdc++/ /usr/share/common-licenses/GPL-3 DESTINATION ${licences}/${owner})
  else()
    add_licence(${owner})
  endif()
endfunction()

file(MAKE_DIRECTORY ${package}/libs)
add_library_file(libSDL2-2.0.so.0 libSDL2-2.0.so.0) # the window loads it by name, and looks up its functions by name
foreach(compiled_in llvmdev libarchive spirv-headers imath)
  add_licence(${compiled_in})
endforeach()
file(COPY /usr/share/doc/libonnx-dev/copyright DESTINATION ${licences}/onnx) # of the schema, which is compiled in

set(files ${own})
set(waiting ${own})
set(symbols "")
while(waiting)
  list(POP_FRONT waiting file)
  run(${prefix}/bin/patchelf --print-needed ${file})
  list(FILTER lines EXCLUDE REGEX "^(ld-linux|lib(c|m|dl|rt|pthread|shoal)\\.so)")
  foreach(name IN LISTS lines)
    string(REGEX REPLACE "^lib" "libshoal-" copy ${name})
    if(NOT EXISTS ${package}/libs/${copy})
      add_library_file(${name} ${copy})
      list(APPEND files ${package}/libs/${copy})
      list(APPEND waiting ${package}/libs/${copy})
      list(APPEND new_names --replace-needed ${name} ${copy})
      run(${nm} --dynamic --defined-only --without-symbol-versions ${package}/libs/${copy})
      list(FILTER lines EXCLUDE REGEX " A ") # the names of versions
      list(TRANSFORM lines REPLACE "^.* (.*)$" "\\1 shoal.\\1\n")
      list(APPEND symbols ${lines})
    endif()
  endforeach()
endwhile()
list(REMOVE_DUPLICATES symbols)
file(WRITE ${work}/symbols.txt ${symbols})

foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  file(RELATIVE_PATH way ${folder} ${package}/libs)
  # By their usual names, tools would take these versions for what is needed of the system's libstdc++.
  run(env LC_ALL=C sed -i "s/GLIBCXX_3\\./SHOALXX_3./g" ${file})
  run(env LC_ALL=C sed -i "s/CXXABI_1\\./SHOABI_1./g" ${file})
  run(${prefix}/bin/patchelf --rename-dynamic-symbols ${work}/symbols.txt ${file})
  run(${prefix}/bin/patchelf ${new_names} --force-rpath --set-rpath $ORIGIN/${way} ${file})
  if(folder STREQUAL ${package}/bin)
    run(${prefix}/bin/patchelf --force-rpath --add-rpath $ORIGIN/.. ${file})
  elseif(NOT file IN_LIST own)
    run(${prefix}/bin/patchelf --set-soname ${name} ${file})
  endif()
endforeach()
run(${prefix}/bin/patchelf --remove-rpath ${package}/libs/libSDL2-2.0.so.0)
