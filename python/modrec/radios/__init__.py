"""Soapy radios, rtl_tcp and the simulator behind one interface, and scanning with them."""
