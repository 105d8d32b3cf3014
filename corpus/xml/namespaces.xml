<a:root xmlns:a="urn:example:a" xmlns="urn:example:b" xml:lang="en"><item a:key='1'>text</item></a:root>
