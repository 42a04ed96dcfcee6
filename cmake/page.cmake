# cmake -DWEB=directory -DOUTPUT=file -P page.cmake: page.html with its style and script inside.
#
# A browser loads no module from a file beside a page, so each becomes a function that returns its
# exports. Only `import { a, b } from "./name.js";` and `export` before a declaration are understood.
cmake_minimum_required(VERSION 3.16)

function(add_module name)
  if(name IN_LIST added)
    return()
  endif()
  list(APPEND added ${name})
  file(READ "${WEB}/src/${name}.js" code)
  set(import "\nimport ({[^}]*}) from \"\\./([a-z]+)\\.js\"")
  string(REGEX MATCHALL "${import}" imports "\n${code}")
  foreach(line IN LISTS imports)
    string(REGEX REPLACE "${import}" "\\2" needed "${line}")
    add_module(${needed})
  endforeach()
  string(REGEX MATCHALL "\nexport [a-z]+ [A-Za-z_]+" exports "${code}")
  list(TRANSFORM exports REPLACE "^.* " "")
  list(JOIN exports ", " exports)
  string(REGEX REPLACE "${import}" "\nconst \\1 = modules.\\2" code "\n${code}")
  string(REPLACE "\nexport " "\n" code "${code}")
  set(script "${script}modules.${name} = (() => {${code}return { ${exports} };\n})();\n" PARENT_SCOPE)
  set(added ${added} PARENT_SCOPE)
endfunction()

set(script "const modules = {};\n")
add_module(main)
file(READ "${WEB}/page.css" style)
file(READ "${WEB}/page.html" page)
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{script}}" "${script}" page "${page}")
file(WRITE "${OUTPUT}" "${page}")
