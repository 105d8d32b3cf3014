add_component(machine IN_TARGET
    SOURCES quick_looks.S switch.S
    USES abi)
