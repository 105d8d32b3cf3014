foreach(folder machine translate kernel check feed main)
    add_subdirectory(${folder})
endforeach()
