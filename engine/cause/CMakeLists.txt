add_component(cause
    SOURCES backward_slice.cpp branch_watch.cpp cause.cpp effects.cpp history_code.cpp last_compare.cpp
            marked_data.cpp same_cause.cpp settled_values.cpp subject.cpp vector_effects.cpp
    USES crash history)
