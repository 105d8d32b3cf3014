foreach(folder machine translate kernel check feed journal main)
    add_subdirectory(${folder})
endforeach()
