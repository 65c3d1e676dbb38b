"""Online and local-online loading (thesis 4.1.3): each batch is fetched by breadth-first SQL."""
