"""File formats. Each one named here is a module that defines:

BINARY                  whether its bytes must not be decoded as text
recognises(start)       whether a file's first bytes are of this format
read(path, context)     the file as a `Source`
"""

# In the order in which they are tried. csv takes any text.
FORMATS = (
    "parquet",
    "ods",
    "xlsx",
    "xls",
    "jsonl",
    "json",
    "arff",
    "libsvm",
    "csv",
)
