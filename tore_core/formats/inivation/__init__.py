"""AEDAT 1 to 4, from jAER, cAER and DV."""
