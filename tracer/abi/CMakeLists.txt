add_component(abi)
