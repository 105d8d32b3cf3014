foreach(folder machine translate kernel feed main)
    add_subdirectory(${folder})
endforeach()
