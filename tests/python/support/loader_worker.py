"""What a data loader's worker does. It stands alone, so that a spawned one imports only Pennon."""


def load(table, share, results):
    ids = table.take(share, ["id"])["id"].to_pylist()
    images = [blob.read() for blob in table.take_blobs("image", indices=share)]
    results.put((ids, images, sum(batch.num_rows for batch in table.to_batches())))
