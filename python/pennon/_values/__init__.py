"""From the forms in which people hold values, and from Parquet files, to Arrow."""
